#!/bin/sh
. .kelix/mock/tick.inc
echo "RATIONALE: T3 — compare the total with 5000"
cat >>cart.sh <<'END'

shipping() {
  if [ "$1" -gt 5000 ]; then echo 0; else echo 499; fi
}
END
echo 'expect 0 "$(shipping 9000)"' >tests/shipping.test.sh
tick
