//go:build wasip1

package component

import (
	"maps"
	"slices"

	"ebbtide/internal/guest"
	wit "ebbtide/internal/wit/ebbtide_policy_plugin"
	_ "ebbtide/internal/wit/wit_exports"
)

func export(plugin any, about Metadata) {
	metadata := wit.Metadata{Name: about.Name, Version: about.Version, Description: about.Description}
	for _, name := range slices.Sorted(maps.Keys(about.Settings)) {
		metadata.Settings = append(metadata.Settings, wit.Setting{Name: name, Description: about.Settings[name]})
	}
	guest.Serve(plugin, metadata)
}
