#!/bin/sh
echo "VERDICT: approve"
