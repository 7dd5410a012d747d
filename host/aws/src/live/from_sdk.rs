//! Copies the SDK's types into [`crate::shapes`], field for field. Nothing is decided here.

use aws_sdk_autoscaling::types as autoscaling;
use aws_sdk_ec2::types as ec2;
use aws_sdk_eks::types as eks;

use crate::shapes::*;

fn count(number: Option<i32>) -> u32 {
    optional_count(number).unwrap_or_default()
}

fn optional_count(number: Option<i32>) -> Option<u32> {
    number?.try_into().ok()
}

fn string(text: Option<&str>) -> String {
    text.unwrap_or_default().to_owned()
}

/// An enumeration's name on the wire.
fn word(value: Option<&impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().to_owned())
}

fn words(values: &[impl AsRef<str>]) -> Vec<String> {
    each(values, |value| value.as_ref().to_owned())
}

fn each<T, U>(items: &[T], convert: impl Fn(&T) -> U) -> Vec<U> {
    items.iter().map(convert).collect()
}

// Auto Scaling and EC2 have the same structures under different types.

macro_rules! range {
    ($range:expr) => {
        $range.map_or_else(Range::default, |range| Range {
            min: range.min.map(f64::from),
            max: range.max.map(f64::from),
        })
    };
}

macro_rules! requirements {
    ($owner:expr) => {
        $owner.instance_requirements().map(|wanted| Requirements {
            v_cpu_count: range!(wanted.v_cpu_count()),
            memory_mi_b: range!(wanted.memory_mib()),
            memory_gi_b_per_v_cpu: range!(wanted.memory_gib_per_v_cpu()),
            accelerator_count: range!(wanted.accelerator_count()),
            accelerator_types: words(wanted.accelerator_types()),
            accelerator_manufacturers: words(wanted.accelerator_manufacturers()),
            allowed_instance_types: words(wanted.allowed_instance_types()),
            excluded_instance_types: words(wanted.excluded_instance_types()),
            instance_generations: words(wanted.instance_generations()),
            bare_metal: word(wanted.bare_metal()),
            burstable_performance: word(wanted.burstable_performance()),
        })
    };
}

macro_rules! block_devices {
    ($owner:expr) => {
        each($owner.block_device_mappings(), |device| BlockDevice {
            device_name: string(device.device_name()),
            ebs: device.ebs().map(|ebs| Ebs {
                volume_size: optional_count(ebs.volume_size),
            }),
        })
    };
}

pub fn group(group: &autoscaling::AutoScalingGroup) -> AutoScalingGroup {
    AutoScalingGroup {
        auto_scaling_group_name: string(group.auto_scaling_group_name()),
        min_size: count(group.min_size),
        max_size: count(group.max_size),
        desired_capacity: count(group.desired_capacity),
        desired_capacity_type: group.desired_capacity_type.clone(),
        availability_zones: words(group.availability_zones()),
        instances: Some(each(group.instances(), instance)),
        launch_configuration_name: group.launch_configuration_name.clone(),
        launch_template: group.launch_template().map(template_reference),
        mixed_instances_policy: group.mixed_instances_policy().map(mixed_instances_policy),
        new_instances_protected_from_scale_in: group.new_instances_protected_from_scale_in
            == Some(true),
        suspended_processes: each(group.suspended_processes(), |process| SuspendedProcess {
            process_name: string(process.process_name()),
        }),
        tags: each(group.tags(), |tag| Tag {
            key: string(tag.key()),
            value: Text(string(tag.value())),
        }),
        status: group.status.clone(),
        operator: group.operator().map(|operator| Operator {
            principal: operator.principal.clone(),
        }),
        warm_pool_configuration: group
            .warm_pool_configuration()
            .map(|_| WarmPoolConfiguration {}),
        health_check_type: group.health_check_type.clone(),
        max_instance_lifetime: optional_count(group.max_instance_lifetime),
        capacity_rebalance: group.capacity_rebalance == Some(true),
    }
}

pub fn instance(instance: &autoscaling::Instance) -> Instance {
    Instance {
        instance_id: string(instance.instance_id()),
        availability_zone: string(instance.availability_zone()),
        lifecycle_state: word(instance.lifecycle_state()).unwrap_or_default(),
        protected_from_scale_in: instance.protected_from_scale_in == Some(true),
        weighted_capacity: instance.weighted_capacity.clone().map(Text),
    }
}

fn template_reference(template: &autoscaling::LaunchTemplateSpecification) -> TemplateReference {
    TemplateReference {
        launch_template_id: template.launch_template_id.clone(),
        launch_template_name: template.launch_template_name.clone(),
        version: template.version.clone().map(Text),
    }
}

fn mixed_instances_policy(policy: &autoscaling::MixedInstancesPolicy) -> MixedInstancesPolicy {
    let launch_template = policy.launch_template().map(|template| MixedTemplate {
        launch_template_specification: (template.launch_template_specification())
            .map(template_reference),
        overrides: each(template.overrides(), |with| Override {
            instance_type: with.instance_type.clone(),
            instance_requirements: requirements!(with),
            weighted_capacity: with.weighted_capacity.clone().map(Text),
            launch_template_specification: (with.launch_template_specification())
                .map(template_reference),
            image_id: with.image_id.clone(),
        }),
    });
    let distribution = policy.instances_distribution();
    let on_demand = distribution.and_then(|d| d.on_demand_percentage_above_base_capacity);
    MixedInstancesPolicy {
        launch_template: launch_template.unwrap_or_default(),
        instances_distribution: InstancesDistribution {
            on_demand_percentage_above_base_capacity: optional_count(on_demand),
        },
    }
}

pub fn configuration(configuration: &autoscaling::LaunchConfiguration) -> LaunchConfiguration {
    LaunchConfiguration {
        launch_configuration_name: string(configuration.launch_configuration_name()),
        image_id: configuration.image_id.clone(),
        instance_type: configuration.instance_type.clone(),
        block_device_mappings: block_devices!(configuration),
        spot_price: configuration.spot_price.clone().map(Text),
    }
}

pub fn template(version: &ec2::LaunchTemplateVersion) -> LaunchTemplateVersion {
    let data = version.launch_template_data().map(|data| LaunchData {
        image_id: data.image_id.clone(),
        instance_type: word(data.instance_type()),
        instance_requirements: requirements!(data),
        block_device_mappings: block_devices!(data),
        cpu_options: data.cpu_options().map(|options| CpuOptions {
            core_count: optional_count(options.core_count),
            threads_per_core: optional_count(options.threads_per_core),
        }),
        instance_market_options: data.instance_market_options().map(|options| MarketOptions {
            market_type: word(options.market_type()),
        }),
    });
    LaunchTemplateVersion {
        launch_template_id: version.launch_template_id.clone(),
        launch_template_name: version.launch_template_name.clone(),
        version_number: version.version_number.unwrap_or_default().unsigned_abs(),
        default_version: version.default_version == Some(true),
        launch_template_data: data.unwrap_or_default(),
    }
}

pub fn image(image: &ec2::Image) -> Image {
    Image {
        image_id: string(image.image_id()),
        name: image.name.clone(),
        architecture: word(image.architecture()),
        platform: word(image.platform()),
        root_device_name: image.root_device_name.clone(),
        block_device_mappings: block_devices!(image),
    }
}

/// `None` without a name or a size.
pub fn instance_type(info: &ec2::InstanceTypeInfo) -> Option<InstanceType> {
    let architectures = info.processor_info().map(|p| p.supported_architectures());
    let ebs = info.ebs_info();
    Some(InstanceType {
        instance_type: word(info.instance_type())?,
        v_cpu_info: VCpuInfo {
            default_v_cpus: optional_count(info.v_cpu_info()?.default_v_cpus)?,
        },
        memory_info: MemoryInfo {
            size_in_mi_b: info.memory_info()?.size_in_mib?.try_into().ok()?,
        },
        processor_info: ProcessorInfo {
            supported_architectures: words(architectures.unwrap_or_default()),
        },
        network_info: info.network_info().map(network_info),
        gpu_info: info.gpu_info().map(|info| GpuInfo {
            gpus: each(info.gpus(), |gpu| Gpu {
                manufacturer: gpu.manufacturer.clone(),
                count: count(gpu.count),
                logical_gpu_count: count(gpu.logical_gpu_count),
            }),
        }),
        neuron_info: info.neuron_info().map(|info| NeuronInfo {
            neuron_devices: each(info.neuron_devices(), |device| NeuronDevice {
                count: count(device.count),
                core_info: NeuronCores {
                    count: count(device.core_info().and_then(|cores| cores.count)),
                },
            }),
        }),
        ebs_info: EbsInfo {
            maximum_ebs_attachments: optional_count(ebs.and_then(|e| e.maximum_ebs_attachments)),
            attachment_limit_type: word(ebs.and_then(|ebs| ebs.attachment_limit_type())),
        },
        hypervisor: word(info.hypervisor()),
        current_generation: info.current_generation,
        bare_metal: info.bare_metal == Some(true),
        burstable_performance_supported: info.burstable_performance_supported == Some(true),
    })
}

fn network_info(network: &ec2::NetworkInfo) -> NetworkInfo {
    NetworkInfo {
        maximum_network_interfaces: count(network.maximum_network_interfaces),
        ipv4_addresses_per_interface: count(network.ipv4_addresses_per_interface),
        default_network_card_index: count(network.default_network_card_index),
        network_cards: each(network.network_cards(), |card| NetworkCard {
            network_card_index: count(card.network_card_index),
            maximum_network_interfaces: count(card.maximum_network_interfaces),
        }),
    }
}

pub fn nodegroup(nodegroup: &eks::Nodegroup) -> Nodegroup {
    let entry = |(key, value): (&String, &String)| (key.clone(), Text(value.clone()));
    Nodegroup {
        cluster_name: string(nodegroup.cluster_name()),
        nodegroup_name: string(nodegroup.nodegroup_name()),
        status: word(nodegroup.status()),
        ami_type: word(nodegroup.ami_type()),
        capacity_type: word(nodegroup.capacity_type()),
        disk_size: optional_count(nodegroup.disk_size),
        labels: nodegroup.labels.iter().flatten().map(entry).collect(),
        taints: each(nodegroup.taints(), |taint| NodegroupTaint {
            key: string(taint.key()),
            value: Text(string(taint.value())),
            effect: word(taint.effect()).unwrap_or_default(),
        }),
        tags: nodegroup.tags.iter().flatten().map(entry).collect(),
    }
}
