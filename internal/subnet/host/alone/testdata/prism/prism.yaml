name: by-frequency
command: [python3, model.py]
