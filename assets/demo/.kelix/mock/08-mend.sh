#!/bin/sh
. .kelix/mock/tick.inc
echo "RATIONALE: T3 — the reviewer's test shows that the limit itself is free"
sed 's/-gt 5000/-ge 5000/' cart.sh >cart.new
mv cart.new cart.sh
tick
