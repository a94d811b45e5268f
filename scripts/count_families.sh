#!/usr/bin/env bash
# Tries one model of every family of each package, and writes docs/families.md. Run `scripts/test.sh --all` first.
# OpenPCDet is counted only if GEOMOPS_TEST_PCDET names a checkout.
# Usage: scripts/count_families.sh [PACKAGE [FAMILY]...]
set -euo pipefail
cd "$(dirname "$0")/.."
folder=$PWD/.venv-families
export OMP_NUM_THREADS=1
unset PYTHONDONTWRITEBYTECODE

install() { "$folder/bin/python" -m pip install --quiet --no-compile --no-warn-conflicts "$@"; }

scripts/ports_environment.sh "$folder" .venv-torch
# What some of mmdetection's families import besides.
install einops importlib_metadata lap mat4py modelindex motmetrics nltk scikit-image scikit-learn transformers==4.40.2
install --no-deps mmpretrain==1.2.0 timm==1.0.32
# What OpenPCDet imports.
install easydict pandas pyarrow pyquaternion SharedArray universal_pathlib
install --no-deps av2 kornia==0.6.8
# mmrotate refuses a newer mmdetection, and mmyolo a newer mmcv.
install --no-deps --upgrade --target "$folder/older" mmcv-lite==2.0.1 mmdet==3.1.0 mmyolo==0.6.0 \
  mmrotate==1.0.0rc1 e2cnn==0.2.3 mmcls==1.0.0rc6

for package in ${1:-mmdet mmdet3d mmrotate mmyolo ${GEOMOPS_TEST_PCDET:+pcdet}}; do
  path=$PWD/build/site:$PWD/tests
  case $package in mmrotate | mmyolo) path+=:$folder/older ;; pcdet) path+=:$GEOMOPS_TEST_PCDET ;; esac
  PYTHONPATH=$path "$folder/bin/python" -m ports.families "$package" "${@:2}"
done
