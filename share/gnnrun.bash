# shellcheck shell=bash
# Completion for gnnrun. The options come from the command's own --help.

_gnnrun() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local commands="repl predict info tiles bench convert partition fetch" command=() choices="" files=yes
  local shipped="cora citeseer mutag"
  local published="planetoid/cora planetoid/citeseer planetoid/pubmed amazon/photo amazon/computers
    coauthor/cs coauthor/physics ogb/ogbn-arxiv tu/NCI1 tu/PROTEINS"
  # Bash cuts --device=cu into three words.
  if [ "$word" = = ]; then word=""; elif [ "$before" = = ]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if ((COMP_CWORD > 1)) && [[ " $commands " == *" ${COMP_WORDS[1]} "* ]]; then command=("${COMP_WORDS[1]}"); fi

  case $before in
    --dataset) choices="$shipped $published" ;;
    --device) choices="cpu cuda" files="" ;;
    --dtype) choices="f32 f64 bf16" files="" ;;
    --kernels) choices="avx512_bf16 avx512 avx2 baseline reference" files="" ;;
    --features) choices="degree constant one-hot random:64 attributes" files="" ;;
    --split) choices="all seeded" files="" ;;
    --dates) choices="day-first month-first" files="" ;;
    --decimal) choices=". ," files="" ;;
    --label | --drop | --keep | --categories | --unknown | --positive | --id | --sender | --receiver | --weight) files="" ;;
    --epochs | --seed | --runs | --folds | --split-seed | --threads | --sweep | --checkpoint-every) files="" ;;
    --limit | --plan | --skip-passes | --tile | --widths | --parts | --top) files="" ;;
    *)
      if [[ $word == -* ]]; then
        choices=$("${1/#\~/$HOME}" "${command[@]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p') files=""
      elif ((COMP_CWORD == 1)); then
        choices=$commands
      elif [ "${command[*]}" = fetch ]; then
        choices=$published files=""
      elif [ ${#command[@]} = 1 ] && [[ ${command[*]} != repl && ${command[*]} != predict ]]; then
        choices="$shipped $published"
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(
    compgen -W "$choices" -- "$word"
    [ -z "$files" ] || compgen -f -- "$word"
  )
}

complete -o filenames -F _gnnrun gnnrun
