#!/bin/sh
cat >tests/shipping-limit.test.sh <<'END'
expect 499 "$(shipping 4999)"
expect 0 "$(shipping 5000)"
END
echo "Its test tries only 9000. By the task's words, exactly 5000 ships for free too."
# A red test sends the work back, whatever the verdict.
echo "VERDICT: approve"
