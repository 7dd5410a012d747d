//! The memory allocator. The benchmark includes this file, so that it measures the same one.

/// glibc's allocator keeps the memory of a large listing long after it is freed.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Compiling plugins, listing and planning happen on different threads. With one arena and small
/// thread caches, each reuses what the others have freed. `_RJEM_MALLOC_CONF` overrides this.
#[allow(unsafe_code)]
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &u8 = &c"narenas:1,tcache_max:1024".to_bytes_with_nul()[0];
