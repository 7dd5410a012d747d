// Package component turns a value into the plugin that the built component exports.
package component

// Metadata is shown by `ebbtide plugin inspect`.
type Metadata struct {
	Name, Version, Description string
	// Settings are descriptions by name.
	Settings map[string]string
}

// Export is called from init, since main never runs. The plugin is a pointer to a struct with
// the methods of its roles. Its settings are decoded into it as JSON; unknown keys are refused.
func Export(plugin any, metadata Metadata) {
	export(plugin, metadata)
}
