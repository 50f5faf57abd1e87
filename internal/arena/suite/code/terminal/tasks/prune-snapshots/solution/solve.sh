#!/bin/sh
set -e
cp /solution/prune.sh /app/prune.sh
