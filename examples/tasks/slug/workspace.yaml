task_id: slug
repo:
  url: https://example.invalid/example/textkit.git
  base_commit: aedb4a90b9a372659daa48c5a8828dccf58c7197
language: python
prompt: The body of slug in textkit.py is missing. Write it, as its docstring says.
install:
  commands: []
tests:
  fail_to_pass:
  - cd /workspace/repo && python3 -m doctest /workspace/forge/tests/slug.txt
  pass_to_pass:
  - python3 -m unittest tests.test_shorten
synthetic:
  deletion_patch_file: deletion_patch.diff
