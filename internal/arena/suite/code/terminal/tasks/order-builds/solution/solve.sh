#!/bin/sh
set -e
cp /solution/rebuild.sh /app/rebuild.sh
