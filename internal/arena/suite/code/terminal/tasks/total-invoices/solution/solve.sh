#!/bin/sh
set -e
cp /solution/totals.sh /app/totals.sh
