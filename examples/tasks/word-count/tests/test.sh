#!/bin/sh
mkdir -p /logs/verifier
if [ "$(cat /app/word.txt)" = moss ]; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
