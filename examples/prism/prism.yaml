name: small-gru
version: "0.1.0"
