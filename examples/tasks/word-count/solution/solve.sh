#!/bin/sh
tr -cs '[:alpha:]' '\n' <notes.txt | tr '[:upper:]' '[:lower:]' | sort | uniq -c | sort -nr | sed -n '1s/.* //p' >word.txt
