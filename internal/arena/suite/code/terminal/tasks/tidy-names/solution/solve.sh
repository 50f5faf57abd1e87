#!/bin/sh
set -e
cp /solution/tidy.sh /app/tidy.sh
