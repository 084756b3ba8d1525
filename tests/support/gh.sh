#!/usr/bin/env bash
# Stands in for GitHub's client. Each open pull request is a file that is named after its branch, and ~/merged has the
# last commit of each merged one.
set -eu
verb=$2 branch=$3 state=
while [[ $# -gt 0 ]]; do
  case $1 in --head) branch=$2 ;; --body-file) body=$2 ;; --state) state=$2 ;; esac
  shift
done
file=$HOME/pulls/${branch//\//-}
case $verb$state in
  listopen) [[ -e $file ]] && echo 1 || echo 0 ;;
  listmerged) [[ ! -e ~/merged ]] || cat ~/merged ;;
  create) [[ ! -e $file ]] && cp "$body" "$file" ;;
  edit) [[ -e $file ]] && cp "$body" "$file" ;;
esac
