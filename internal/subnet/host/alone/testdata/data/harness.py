"""One true conversation."""

import json

edit = {"name": "edit", "arguments": {"path": "double.sh", "old": "+ 2", "new": "* 2"}}
messages = [
    {"role": "user", "content": "double.sh should double its argument."},
    {"role": "assistant", "tool_calls": [edit]},
    {"role": "tool", "content": "ok"},
    {"role": "assistant", "content": "It added two. Now it multiplies by two."},
]
files = {"double.sh": "echo $(($1 + 2))\n", "test.sh": '[ "$(sh double.sh 5)" = 10 ]\n'}
print(json.dumps({"files": files, "messages": messages, "final": {"tests": ["sh test.sh"]}}))
