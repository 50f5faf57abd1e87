#!/bin/sh
set -e
cd /app/shop
# Where HEAD was just before it last left the branch.
git branch discounts "$(awk '/checkout: moving from discounts to/ { id = $1 } END { print id }' .git/logs/HEAD)"
