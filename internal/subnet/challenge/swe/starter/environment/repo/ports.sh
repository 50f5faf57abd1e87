#!/bin/sh
# Compacts the list of ports on its input.
sort -n
