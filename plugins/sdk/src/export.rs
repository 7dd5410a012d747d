//! What [`export!`](crate::export!) expands to.

use std::any::Any;
use std::cell::OnceCell;
use std::marker::PhantomData;

use crate::bindings::plugin::{Metadata, Setting};
use crate::bindings::{drainability, plugin, selection, soft_taint};
use crate::{
    Choice, Drainability, Node, NodeId, Offer, Opinion, Plugin, PodMove, Selection, Settings,
    SoftTaint,
};

/// Makes a type the component's plugin, in the roles listed. Settings may be described after
/// them for `ebbtide plugin inspect`, which also shows the crate's name, version and description.
///
/// ```text
/// export!(MyRule: Drainability);
/// export!(MyRule: Selection + SoftTaint; "maxAge" => "How long a taint may stay");
/// ```
#[macro_export]
macro_rules! export {
    ($plugin:ty: $first:ident $(+ $role:ident)* $(; $($name:literal => $about:literal),* $(,)?)?) => {
        #[allow(unsafe_code)]
        const _: () = {
            impl $crate::export::Described for $plugin {
                const NAME: &str = env!("CARGO_PKG_NAME");
                const VERSION: &str = env!("CARGO_PKG_VERSION");
                const DESCRIPTION: &str = env!("CARGO_PKG_DESCRIPTION");
                const SETTINGS: &[(&str, &str)] = &[$($(($name, $about)),*)?];
            }
            type Exported = $crate::export::Component<$plugin>;
            $crate::export_role!(Plugin, Exported);
            $crate::export_role!($first, Exported);
            $($crate::export_role!($role, Exported);)*
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_role {
    (Plugin, $ty:ident) => {
        $crate::export_role!($ty, base, export_plugin, plugin::configure);
    };
    (Drainability, $ty:ident) => {
        $crate::export_role!(
            $ty,
            drainability_world,
            export_drainability,
            drainability::judge_node
        );
    };
    (Selection, $ty:ident) => {
        $crate::export_role!($ty, selection_world, export_selection, selection::select);
    };
    (SoftTaint, $ty:ident) => {
        $crate::export_role!($ty, soft_taint_world, export_soft_taint, soft_taint::choose);
    };
    ($ty:ident, $world:ident, $export:ident, $interface:ident::$function:ident) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
    $crate::bindings::$world::$export!($ty with_types_in $crate::bindings::$world);
        };
        // A native build exports nothing, but still checks that the role is implemented.
        let _ = <$ty as $crate::bindings::$interface::Guest>::$function;
    };
}

pub trait Described {
    const NAME: &str;
    const VERSION: &str;
    const DESCRIPTION: &str;
    const SETTINGS: &[(&str, &str)];
}

pub struct Component<P>(PhantomData<P>);

thread_local! {
    static CONFIGURED: OnceCell<Box<dyn Any>> = const { OnceCell::new() };
}

fn with_plugin<P: 'static, R>(call: impl FnOnce(&P) -> R) -> R {
    CONFIGURED.with(|cell| {
        let plugin = cell.get().and_then(|plugin| plugin.downcast_ref());
        call(plugin.expect("the host configures a plugin first"))
    })
}

impl<P: Plugin + Described + 'static> plugin::Guest for Component<P> {
    fn describe() -> Metadata {
        let setting = |&(name, description): &(&str, &str)| Setting {
            name: name.into(),
            description: description.into(),
        };
        Metadata {
            name: P::NAME
                .strip_prefix("ebbtide-plugin-")
                .unwrap_or(P::NAME)
                .into(),
            version: P::VERSION.into(),
            description: P::DESCRIPTION.into(),
            settings: P::SETTINGS.iter().map(setting).collect(),
        }
    }

    fn configure(settings: String) -> Result<(), String> {
        std::panic::set_hook(Box::new(|panic| crate::log::error(panic.to_string())));
        let plugin = Box::new(P::load(Settings(&settings))?);
        CONFIGURED
            .with(|cell| cell.set(plugin))
            .map_err(|_| "already configured".into())
    }
}

impl<P: Drainability + 'static> drainability::Guest for Component<P> {
    fn judge_node(node: Node) -> Vec<Opinion> {
        with_plugin(|plugin: &P| plugin.judge_node(&node))
    }

    fn judge_moves(node: Node, moves: Vec<PodMove>) -> Vec<Opinion> {
        with_plugin(|plugin: &P| plugin.judge_moves(&node, &moves))
    }
}

impl<P: Selection + 'static> selection::Guest for Component<P> {
    fn select(nodes: Vec<Node>) -> Choice {
        with_plugin(|plugin: &P| plugin.select(&nodes))
    }
}

impl<P: SoftTaint + 'static> soft_taint::Guest for Component<P> {
    fn choose(offers: Vec<Offer>) -> Vec<NodeId> {
        with_plugin(|plugin: &P| plugin.choose(&offers))
    }
}
