module skillforest

go 1.26.0
