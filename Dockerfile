# The build needs about 10 GB of memory, most of it for the EC2 SDK.
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --locked --release \
    && install -D target/release/ebbtide /out/usr/local/bin/ebbtide \
    && ln -s usr/local/bin/ebbtide /out/cluster-autoscaler

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /out/ /
# The Cluster Autoscaler's manifests start ./cluster-autoscaler.
WORKDIR /
USER 65532:65532
EXPOSE 8085
ENTRYPOINT ["ebbtide"]
