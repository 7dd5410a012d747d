//! What AWS describes, named as in the AWS CLI's output.
//!
//! Only fields that a decision needs are here. User data, keys and roles are therefore never
//! kept, and cannot reach a snapshot.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

macro_rules! shapes {
    ($case:literal; $($item:item)+) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = $case, expecting = "an object")]
        $item
    )+};
}

shapes! {
    "PascalCase";

    pub struct AutoScalingGroup {
        pub auto_scaling_group_name: String,
        pub min_size: u32,
        pub max_size: u32,
        pub desired_capacity: u32,
        pub desired_capacity_type: Option<String>,
        #[serde(default)]
        pub availability_zones: Vec<String>,
        /// Absent after `--no-include-instances`.
        pub instances: Option<Vec<Instance>>,
        pub launch_configuration_name: Option<String>,
        pub launch_template: Option<TemplateReference>,
        pub mixed_instances_policy: Option<MixedInstancesPolicy>,
        #[serde(default)]
        pub new_instances_protected_from_scale_in: bool,
        #[serde(default)]
        pub suspended_processes: Vec<SuspendedProcess>,
        #[serde(default)]
        pub tags: Vec<Tag>,
        /// Present only while the group is being deleted.
        pub status: Option<String>,
        pub operator: Option<Operator>,
        pub warm_pool_configuration: Option<WarmPoolConfiguration>,
        pub health_check_type: Option<String>,
        pub max_instance_lifetime: Option<u32>,
        #[serde(default)]
        pub capacity_rebalance: bool,
    }

    pub struct Instance {
        pub instance_id: String,
        #[serde(default)]
        pub availability_zone: String,
        pub lifecycle_state: String,
        #[serde(default)]
        pub protected_from_scale_in: bool,
        pub weighted_capacity: Option<Text>,
    }

    pub struct SuspendedProcess {
        pub process_name: String,
    }

    pub struct Tag {
        pub key: String,
        #[serde(default)]
        pub value: Text,
    }

    pub struct Operator {
        pub principal: Option<String>,
    }

    pub struct WarmPoolConfiguration {}

    #[derive(Eq, PartialOrd, Ord)]
    pub struct TemplateReference {
        pub launch_template_id: Option<String>,
        pub launch_template_name: Option<String>,
        pub version: Option<Text>,
    }

    #[serde(default)]
    pub struct MixedInstancesPolicy {
        pub launch_template: MixedTemplate,
        pub instances_distribution: InstancesDistribution,
    }

    #[serde(default)]
    pub struct MixedTemplate {
        pub launch_template_specification: Option<TemplateReference>,
        pub overrides: Vec<Override>,
    }

    pub struct InstancesDistribution {
        pub on_demand_percentage_above_base_capacity: Option<u32>,
    }

    pub struct Override {
        pub instance_type: Option<String>,
        pub instance_requirements: Option<Requirements>,
        pub weighted_capacity: Option<Text>,
        pub launch_template_specification: Option<TemplateReference>,
        pub image_id: Option<String>,
    }

    #[serde(default)]
    pub struct Requirements {
        pub v_cpu_count: Range,
        pub memory_mi_b: Range,
        pub memory_gi_b_per_v_cpu: Range,
        pub accelerator_count: Range,
        pub accelerator_types: Vec<String>,
        pub accelerator_manufacturers: Vec<String>,
        pub allowed_instance_types: Vec<String>,
        pub excluded_instance_types: Vec<String>,
        pub instance_generations: Vec<String>,
        pub bare_metal: Option<String>,
        pub burstable_performance: Option<String>,
    }

    pub struct Range {
        pub min: Option<f64>,
        pub max: Option<f64>,
    }

    pub struct LaunchTemplateVersion {
        pub launch_template_id: Option<String>,
        pub launch_template_name: Option<String>,
        pub version_number: u64,
        #[serde(default)]
        pub default_version: bool,
        #[serde(default)]
        pub launch_template_data: LaunchData,
    }

    /// What launch templates and launch configurations have in common, and a little more.
    #[serde(default)]
    pub struct LaunchData {
        pub image_id: Option<String>,
        pub instance_type: Option<String>,
        pub instance_requirements: Option<Requirements>,
        pub block_device_mappings: Vec<BlockDevice>,
        pub cpu_options: Option<CpuOptions>,
        pub instance_market_options: Option<MarketOptions>,
    }

    pub struct LaunchConfiguration {
        pub launch_configuration_name: String,
        pub image_id: Option<String>,
        pub instance_type: Option<String>,
        #[serde(default)]
        pub block_device_mappings: Vec<BlockDevice>,
        pub spot_price: Option<Text>,
    }

    pub struct BlockDevice {
        #[serde(default)]
        pub device_name: String,
        pub ebs: Option<Ebs>,
    }

    pub struct Ebs {
        /// In GiB.
        pub volume_size: Option<u32>,
    }

    pub struct CpuOptions {
        pub core_count: Option<u32>,
        pub threads_per_core: Option<u32>,
    }

    pub struct MarketOptions {
        pub market_type: Option<String>,
    }

    pub struct Image {
        pub image_id: String,
        pub name: Option<String>,
        pub architecture: Option<String>,
        pub platform: Option<String>,
        pub root_device_name: Option<String>,
        #[serde(default)]
        pub block_device_mappings: Vec<BlockDevice>,
    }

    pub struct InstanceType {
        pub instance_type: String,
        pub v_cpu_info: VCpuInfo,
        pub memory_info: MemoryInfo,
        #[serde(default)]
        pub processor_info: ProcessorInfo,
        pub network_info: Option<NetworkInfo>,
        pub gpu_info: Option<GpuInfo>,
        pub neuron_info: Option<NeuronInfo>,
        #[serde(default)]
        pub ebs_info: EbsInfo,
        pub hypervisor: Option<String>,
        pub current_generation: Option<bool>,
        #[serde(default)]
        pub bare_metal: bool,
        #[serde(default)]
        pub burstable_performance_supported: bool,
    }

    pub struct VCpuInfo {
        pub default_v_cpus: u32,
    }

    pub struct MemoryInfo {
        pub size_in_mi_b: u32,
    }

    #[serde(default)]
    pub struct ProcessorInfo {
        pub supported_architectures: Vec<String>,
    }

    #[serde(default)]
    pub struct NetworkInfo {
        pub maximum_network_interfaces: u32,
        pub ipv4_addresses_per_interface: u32,
        pub default_network_card_index: u32,
        pub network_cards: Vec<NetworkCard>,
    }

    #[serde(default)]
    pub struct NetworkCard {
        pub network_card_index: u32,
        pub maximum_network_interfaces: u32,
    }

    #[serde(default)]
    pub struct GpuInfo {
        pub gpus: Vec<Gpu>,
    }

    #[serde(default)]
    pub struct Gpu {
        pub manufacturer: Option<String>,
        pub count: u32,
        /// Fractional GPUs have a `Count` of zero.
        pub logical_gpu_count: u32,
    }

    #[serde(default)]
    pub struct NeuronInfo {
        pub neuron_devices: Vec<NeuronDevice>,
    }

    #[serde(default)]
    pub struct NeuronDevice {
        pub count: u32,
        pub core_info: NeuronCores,
    }

    #[serde(default)]
    pub struct NeuronCores {
        pub count: u32,
    }

    pub struct EbsInfo {
        pub maximum_ebs_attachments: Option<u32>,
        pub attachment_limit_type: Option<String>,
    }
}

shapes! {
    "camelCase";

    pub struct Nodegroup {
        pub cluster_name: String,
        pub nodegroup_name: String,
        pub status: Option<String>,
        pub ami_type: Option<String>,
        pub capacity_type: Option<String>,
        /// In GiB.
        pub disk_size: Option<u32>,
        #[serde(default)]
        pub labels: BTreeMap<String, Text>,
        #[serde(default)]
        pub taints: Vec<NodegroupTaint>,
        #[serde(default)]
        pub tags: BTreeMap<String, Text>,
    }

    pub struct NodegroupTaint {
        pub key: String,
        #[serde(default)]
        pub value: Text,
        pub effect: String,
    }
}

/// A string, which YAML written by hand may have turned into a number or a boolean.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            scalar @ (Value::Bool(_) | Value::Number(_)) => Ok(Self(scalar.to_string())),
            _ => Err(D::Error::custom("expected a string")),
        }
    }
}

impl AutoScalingGroup {
    pub fn tag(&self, key: &str) -> Option<&str> {
        let tag = self.tags.iter().rfind(|tag| tag.key == key)?;
        Some(&tag.value.0)
    }

    /// The EKS cluster and managed node group that own this group.
    pub fn nodegroup(&self) -> Option<(&str, &str)> {
        self.tag("eks:cluster-name")
            .zip(self.tag("eks:nodegroup-name"))
    }

    pub fn overrides(&self) -> &[Override] {
        let policy = self.mixed_instances_policy.as_ref();
        policy.map_or(&[], |policy| &policy.launch_template.overrides)
    }

    pub fn is_suspended(&self, process: &str) -> bool {
        let mut suspended = self.suspended_processes.iter();
        suspended.any(|suspended| suspended.process_name == process)
    }
}

impl TemplateReference {
    pub fn version(&self) -> &str {
        let version = self.version.as_ref().filter(|text| !text.0.is_empty());
        version.map_or("$Default", |text| &text.0)
    }
}
