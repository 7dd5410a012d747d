//! What a kubelet will report on one instance type, going by the defaults of EKS's images.

use ebbtide_model::{Resources, keys};

use super::Launch;
use crate::shapes::{BlockDevice, InstanceType, Nodegroup};

const MIB: i64 = 1 << 20;
const GIB: i64 = 1 << 30;
const KUBELET_DEFAULT_MAX_PODS: i64 = 110;
const DEFAULT_DISK_GIB: u32 = 20;

pub struct Machine {
    pub instance_type: Option<String>,
    pub system: System,
    pub capacity: Resources,
    pub allocatable: Resources,
    pub attachable_volumes: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct System {
    pub os: &'static str,
    pub arch: &'static str,
    /// Of Windows.
    pub build: Option<&'static str>,
}

struct Setup<'a> {
    hardware: &'a InstanceType,
    launch: &'a Launch<'a>,
    nodegroup: Option<&'a Nodegroup>,
}

impl Machine {
    /// `hardware` has no name if it is made up.
    pub fn new(
        hardware: &InstanceType,
        launch: &Launch,
        nodegroup: Option<&Nodegroup>,
        max_pods: Option<i64>,
    ) -> Self {
        let setup = Setup {
            hardware,
            launch,
            nodegroup,
        };
        let mut capacity = setup.devices();
        capacity.cpu_millis = setup.cpus().saturating_mul(1000);
        capacity.memory_bytes = visible_memory(i64::from(hardware.memory_info.size_in_mi_b) * MIB);
        capacity.ephemeral_bytes = i64::from(setup.disk_gib()) * GIB;
        capacity.pods = max_pods.unwrap_or_else(|| setup.max_pods());
        if setup.is_windows() {
            // EKS adds a request for one of these to every Windows pod.
            capacity.set("vpc.amazonaws.com/PrivateIPv4Address", capacity.pods);
        }
        let name = Some(hardware.instance_type.as_str()).filter(|name| !name.is_empty());
        Self {
            instance_type: name.or(launch.instance_type).map(str::to_owned),
            system: setup.system(),
            allocatable: allocatable(&capacity),
            capacity,
            attachable_volumes: name.map(|_| setup.attachable_volumes()),
        }
    }

    pub fn size(&self) -> (i64, i64) {
        (self.capacity.cpu_millis, self.capacity.memory_bytes)
    }
}

impl Setup<'_> {
    fn image_mentions(&self, word: &str) -> bool {
        let ami_type = self.nodegroup.and_then(|n| n.ami_type.as_deref());
        ami_type.is_some_and(|ami_type| ami_type.to_ascii_lowercase().contains(word))
            || self.launch.image_mentions(word)
    }

    fn is_windows(&self) -> bool {
        match self.launch.image {
            Some(image) => (image.platform.iter()).any(|p| p.eq_ignore_ascii_case("windows")),
            None => self.image_mentions("windows"),
        }
    }

    fn system(&self) -> System {
        const BUILDS: [([&str; 2], &str); 3] = [
            (["_2019_", "-2019-"], "10.0.17763"),
            (["_2022_", "-2022-"], "10.0.20348"),
            (["_2025_", "-2025-"], "10.0.26100"),
        ];
        let arm = (self.hardware.is_arm().or(self.launch.image_is_arm()))
            .unwrap_or_else(|| self.image_mentions("arm_64"));
        let windows = self.is_windows();
        let is_release = |names: &[&str]| windows && names.iter().any(|n| self.image_mentions(n));
        let release = BUILDS.iter().find(|(names, _)| is_release(names));
        System {
            os: if windows { "windows" } else { "linux" },
            arch: if arm { "arm64" } else { "amd64" },
            build: release.map(|(_, build)| *build),
        }
    }

    fn cpus(&self) -> i64 {
        let default = i64::from(self.hardware.v_cpu_info.default_v_cpus);
        let options = self.launch.cpu_options;
        let chosen = options.and_then(|o| o.core_count?.checked_mul(o.threads_per_core?));
        chosen.map_or(default, i64::from)
    }

    fn devices(&self) -> Resources {
        let mut devices = Resources::default();
        let mut add = |name, count: u32| devices.set(name, devices.get(name) + i64::from(count));
        for gpu in self.hardware.gpu_info.iter().flat_map(|info| &info.gpus) {
            match gpu.manufacturer().to_ascii_lowercase().as_str() {
                "nvidia" => add(keys::GPU, gpu.devices()),
                "amd" => add("amd.com/gpu", gpu.devices()),
                "habana" => add("habana.ai/gaudi", gpu.devices()),
                _ => {}
            }
        }
        for neuron in self
            .hardware
            .neuron_info
            .iter()
            .flat_map(|info| &info.neuron_devices)
        {
            add("aws.amazon.com/neuron", neuron.count);
            add(
                "aws.amazon.com/neuroncore",
                neuron.count.saturating_mul(neuron.core_info.count),
            );
        }
        devices
    }

    /// Under the VPC CNI every pod takes an address of a network interface.
    fn max_pods(&self) -> i64 {
        let network = self.hardware.network_info.as_ref();
        let Some(network) = network.filter(|n| n.ipv4_addresses_per_interface > 0) else {
            return KUBELET_DEFAULT_MAX_PODS;
        };
        let per_interface = i64::from(network.ipv4_addresses_per_interface) - 1;
        if self.is_windows() {
            return per_interface;
        }
        let mut cards = network.network_cards.iter();
        let card = cards.find(|card| card.network_card_index == network.default_network_card_index);
        let interfaces = card.map_or(network.maximum_network_interfaces, |card| {
            card.maximum_network_interfaces
        });
        let addressable = i64::from(interfaces)
            .saturating_mul(per_interface)
            .saturating_add(2);
        let is_capped = (self.nodegroup).is_some_and(|n| n.ami_type.as_deref() != Some("CUSTOM"));
        match self.cpus() {
            _ if !is_capped => addressable,
            ..30 => addressable.min(110),
            _ => addressable.min(250),
        }
    }

    /// Of the volume that holds the kubelet's data; zero if nothing is known about it.
    fn disk_gib(&self) -> u32 {
        let (launch, image) = (self.launch, self.launch.image);
        let names = match image.and_then(|image| image.root_device_name.as_deref()) {
            _ if self.image_mentions("bottlerocket") => vec!["/dev/xvdb"],
            Some(root) => vec![root],
            None => vec!["/dev/xvda", "/dev/sda1"],
        };
        let size = |devices: &[BlockDevice]| {
            let disk = devices
                .iter()
                .find(|d| names.contains(&d.device_name.as_str()));
            disk?.ebs.as_ref()?.volume_size
        };
        size(launch.devices)
            .or(self.nodegroup.and_then(|nodegroup| nodegroup.disk_size))
            .or(image.and_then(|image| size(&image.block_device_mappings)))
            .unwrap_or(if launch.is_described {
                DEFAULT_DISK_GIB
            } else {
                0
            })
    }

    fn attachable_volumes(&self) -> u32 {
        let ebs = &self.hardware.ebs_info;
        let is_xen = self.hardware.hypervisor.as_deref() == Some("xen");
        let slots = ebs
            .maximum_ebs_attachments
            .unwrap_or(if is_xen { 40 } else { 27 });
        let of_image = self
            .launch
            .image
            .map_or(&[][..], |i| &i.block_device_mappings);
        let volumes = |devices: &[BlockDevice]| devices.iter().filter(|d| d.ebs.is_some()).count();
        let at_launch = volumes(self.launch.devices).max(volumes(of_image)).max(1);
        // Where slots are shared, the VPC CNI's spare network interface takes one.
        let is_shared = !is_xen && ebs.attachment_limit_type.as_deref() != Some("dedicated");
        slots.saturating_sub(at_launch as u32 + u32::from(is_shared))
    }
}

/// An estimate: firmware and kernel keep about 7% of the first 8 GiB and 3.5% of the rest.
fn visible_memory(nominal: i64) -> i64 {
    let first = nominal.min(8 * GIB);
    nominal - first / 100 * 7 - (nominal - first) / 200 * 7
}

/// Less what EKS's images reserve for the kubelet and for eviction thresholds.
fn allocatable(capacity: &Resources) -> Resources {
    const CPU_BASIS_POINTS: [(i64, i64, i64); 4] = [
        (0, 1000, 600),
        (1000, 2000, 100),
        (2000, 4000, 50),
        (4000, i64::MAX, 25),
    ];
    let cpu = CPU_BASIS_POINTS
        .iter()
        .map(|(from, to, share)| (capacity.cpu_millis.clamp(*from, *to) - from) * share / 10_000);
    let memory = capacity
        .pods
        .saturating_mul(11 * MIB)
        .saturating_add((255 + 100) * MIB);
    let disk = capacity.ephemeral_bytes / 10 + GIB;
    Resources {
        cpu_millis: capacity.cpu_millis - cpu.sum::<i64>(),
        memory_bytes: (capacity.memory_bytes - memory).max(0),
        ephemeral_bytes: (capacity.ephemeral_bytes - disk).max(0),
        ..capacity.clone()
    }
}
