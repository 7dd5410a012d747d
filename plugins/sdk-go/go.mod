module ebbtide

go 1.24
