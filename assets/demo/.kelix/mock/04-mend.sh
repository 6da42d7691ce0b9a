#!/bin/sh
. .kelix/mock/tick.inc
echo "RATIONALE: T2 — the feedback shows that the cents need two digits"
sed 's/%d\.%d/%d.%02d/' cart.sh >cart.new
mv cart.new cart.sh
echo "- Cents are always printed with two digits." >>.kelix/memory/project.md
tick
