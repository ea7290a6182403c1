#!/bin/sh
# Like the real tool, this runs the program as its child, prints a summary last, and exits with 0
# whatever it found. The fake driver's scripted kernel prints the reports.
while [ "${1#--}" != "$1" ]; do
    [ "$1" = --tool ] && export FAKE_SANITIZER_TOOL="$2"
    shift 2
done
echo "$FAKE_SANITIZER_TOOL" >>"${FAKE_SANITIZER_TRACE:-/dev/null}"
echo "========= COMPUTE-SANITIZER"
reports=$("$@")
printf '%s\n' "$reports"
count=$(printf '%s\n' "$reports" | grep -c '^========= [A-Z]')
if [ "$FAKE_SANITIZER_TOOL" = racecheck ]; then
    echo "========= RACECHECK SUMMARY: $count hazards displayed (0 errors, $count warnings)"
else
    echo "========= ERROR SUMMARY: $count errors"
fi
