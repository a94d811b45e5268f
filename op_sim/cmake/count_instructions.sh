# Usage: sh count_instructions.sh COVERAGE COMPILER ARGUMENT... -o OBJECT -c SOURCE
#
# A compiler launcher that makes kernel code count the host instructions it executes: see docs/estimates.md.
# It compiles to assembly with a call at the start of each basic block, has count_instructions.awk weigh those calls,
# and assembles the result. Sources that op_sim_add_asc did not make are compiled as usual.
set -eu
coverage=$1
shift
case "$*" in
  *" -o "*" -c "*.asc.cpp) ;;
  *) exec "$@" ;;
esac

# Take the last four arguments off the command.
eval "object=\${$(($# - 2))} source=\${$#}"
left=$#
for argument; do
  shift
  if [ $((left -= 1)) -ge 4 ]; then set -- "$@" "$argument"; fi
done

trap 'rm -f "$object.s" "$object.counted.s"' EXIT
# Line tables tell whose code an instruction is. A fuller -g has them already.
case " $* " in
  *" -g "* | *" -g"[123g]*) lines= ;;
  *) lines=-g1 ;;
esac
# A call that became a jump could not be removed.
"$@" "-fsanitize-coverage=$coverage" $lines -fno-optimize-sibling-calls -fno-lto -fplt -o "$object.s" -S "$source"
awk -f "${0%.sh}.awk" <"$object.s" >"$object.counted.s"
"$@" -w -Wa,--no-warn -g0 -o "$object" -c -x assembler "$object.counted.s"
