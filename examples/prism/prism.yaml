name: gru-with-counts
version: "0.1.0"
