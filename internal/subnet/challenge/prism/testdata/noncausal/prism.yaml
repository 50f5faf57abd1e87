architecture:
  entrypoint: architecture.py::build
tokenizer: gpt2
