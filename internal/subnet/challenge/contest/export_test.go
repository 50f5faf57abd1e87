package contest

var MaxBulk = &maxBulk
