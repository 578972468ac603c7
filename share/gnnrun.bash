# shellcheck shell=bash
# Completion for gnnrun. The options come from the command's own --help.

# Generated from src/cli/options.c by ./dev generate.
_gnnrun_commands="repl predict info tiles bench convert partition fetch"
# What to offer after an option that takes a value. Any other than these takes a file.
declare -gA _gnnrun_choices=(
  [--epochs]=""
  [--seed]=""
  [--runs]=""
  [--folds]=""
  [--split-seed]=""
  [--sweep]=""
  [--output-layer]=""
  [--checkpoint-every]=""
  [--top]=""
  [--parts]=""
  [--features]="degree constant one-hot random:64 random-walk:16 attributes"
  [--split]="all seeded"
  [--positive]=""
  [--label]=""
  [--drop]=""
  [--keep]=""
  [--categories]=""
  [--unknown]=""
  [--dates]="day-first month-first"
  [--decimal]=". ,"
  [--id]=""
  [--sender]=""
  [--receiver]=""
  [--weight]=""
  [--relation]=""
  [--threads]=""
  [--device]="cpu cuda"
  [--dtype]="f32 f64 bf16"
  [--kernels]="avx512_bf16 avx512 avx2 baseline reference"
  [--plan]=""
  [--skip-passes]=""
  [--limit]=""
  [--tile]=""
  [--widths]=""
)
# End of the generated part.

_gnnrun() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local commands=$_gnnrun_commands command=() choices="" files=yes
  local shipped="cora citeseer mutag"
  local published="planetoid/cora planetoid/citeseer planetoid/pubmed amazon/photo amazon/computers
    coauthor/cs coauthor/physics ogb/ogbn-arxiv tu/NCI1 tu/PROTEINS"
  # Bash cuts --device=cu into three words.
  if [ "$word" = = ]; then word=""; elif [ "$before" = = ]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]]; then command=("${COMP_WORDS[1]}"); fi

  if [ "$before" = --dataset ]; then
    choices="$shipped $published"
  elif [[ $before =~ ^--[a-z-]+$ && ${_gnnrun_choices[$before]+set} ]]; then
    choices=${_gnnrun_choices[$before]} files=""
  elif [[ $word == -* ]]; then
    choices=$("${1/#\~/$HOME}" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p') files=""
  elif ((COMP_CWORD == 1)); then
    choices=$commands
  elif [ "${command[*]}" = fetch ]; then
    choices=$published files=""
  elif [ ${#command[@]} = 1 ] && [[ ${command[*]} != repl && ${command[*]} != predict ]]; then
    choices="$shipped $published"
  fi
  mapfile -t COMPREPLY < <(
    compgen -W "$choices" -- "$word"
    [ -z "$files" ] || compgen -f -- "$word"
  )
}

complete -o filenames -F _gnnrun gnnrun
