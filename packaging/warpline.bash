# Completion for bash. Commands, options and plugins come from the program's own help.
_warpline() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n 's/^  \([a-z-]*\) .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*')
  elif [[ $before == --device ]]; then
    choices='auto cpu gpu'
  elif [[ $before == plugins ]]; then
    choices=$("$1" plugins | grep -o '^[a-z0-9_]*')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _warpline warpline
