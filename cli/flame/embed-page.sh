#!/bin/sh
# Joins the page's sources into one file, and prints its bytes as a C initialiser.
# Usage: embed-page.sh HTML CSS SCRIPT...
set -eu

html=$1
css=$2
shift 2

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# The scripts are modules, so that the linter can check each alone. Joined, they share one scope.
sed -e '/^import .*;$/d' -e 's/^export //' "$@" >"$work/script"

# The content security policy admits these two elements by hash. Their text starts with the newline after the tag.
hash_of() {
	{ echo; cat "$1"; } | sha256sum | cut -c 1-64 | tr a-f A-F | basenc --base16 --decode | base64
}

sed -e "s|@STYLE_HASH@|$(hash_of "$css")|" -e "s|@SCRIPT_HASH@|$(hash_of "$work/script")|" \
	-e "/^@STYLE@\$/r $css" -e "/^@SCRIPT@\$/r $work/script" -e '/^@STYLE@$/d' -e '/^@SCRIPT@$/d' \
	"$html" >"$work/page"

od -A n -v -t u1 "$work/page" | sed 's/[0-9][0-9]*/&,/g'
