. ./cart.sh

expect() {
  [ "$2" = "$1" ] || { echo "FAIL $file: expected $1, got $2"; exit 1; }
}

for file in tests/*.test.sh; do
  . "./$file"
  echo "ok   $file"
done
