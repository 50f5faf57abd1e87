#!/bin/sh
set -e
cp /solution/duplicates.sh /app/duplicates.sh
