module example.com/on-demand-first

go 1.24

require ebbtide v0.0.0

replace ebbtide => ./sdk/go
