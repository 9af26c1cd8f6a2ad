# shellcheck shell=bash
# A real language model on loopback. Source it after lib.sh. A caller may go on without a model,
# which turns `set -e` off in here, so each step checks for itself.

# weights tiny|useful prints the path of a GGUF file.
weights() {
	local folder=${cache:?}/model-$1 bin
	if ! compgen -G "$folder/*.gguf" >/dev/null; then
		bin=$(venv model) && "$bin/python" -B .make/weights.py "$1" "$folder" >&2 || return
	fi
	compgen -G "$folder/*.gguf" | head -n 1
}

# llama_server prints the path of llama.cpp's server: the one on PATH, else conda-forge's.
llama_server() {
	command -v llama-server && return
	local folder=$cache/llama.cpp conda build='*'
	[[ $(uname) != Linux ]] || build='cpu*'
	if [[ ! -e $folder/installed ]]; then
		conda=$(command -v micromamba || command -v mamba || command -v conda) || return
		say "Installing llama.cpp from conda-forge in $folder, once: about 1 GB on disk"
		rm -rf "$folder"
		"$conda" create --quiet --yes --prefix "$folder" --override-channels -c conda-forge "llama.cpp=*=$build" >&2 || return
		touch "$folder/installed"
	fi
	echo "$folder/bin/llama-server"
}

# while_alive PID COMMAND... runs the command until that process ends, however it does.
while_alive() {
	local owner=$1
	shift
	"$@" &
	trap 'kill $! 2>/dev/null; wait' EXIT
	while kill -0 "$owner" 2>/dev/null && kill -0 $! 2>/dev/null; do sleep 0.5; done
}

# start_model tiny|useful sets model_url and model_name. The server ends with this process.
start_model() {
	local file server port watcher command log=$cache/model-$1.log
	(need python3 curl) && file=$(weights "$1") || return
	model_name=$(basename "$file" .gguf)
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])') || return
	model_url=http://127.0.0.1:$port/v1
	if server=$(llama_server); then
		command=("$server" --alias "$model_name" --ctx-size 8192 --parallel 1 --temp 0.2)
		[[ $1 != tiny ]] || command+=(--threads 1) # on a busy machine, threads wait for each other
	else
		say "There is no llama-server and no conda: using llama-cpp-python, which takes minutes to compile, once"
		(need g++) || return
		server=$(venv llama) || return
		command=("$server/python" -m llama_cpp.server --model_alias "$model_name" --n_ctx 8192)
	fi

	say "Starting $model_name at $model_url; its log is $log"
	while_alive $$ "${command[@]}" --model "$file" --host 127.0.0.1 --port "$port" </dev/null >"$log" 2>&1 &
	watcher=$!
	eventually 300 model_settled $watcher
	model_answers || {
		tail -n 20 "$log" >&2
		return 1
	}
}

model_answers() { curl --silent --fail --max-time 10 --noproxy '*' --output /dev/null "$model_url/models"; }

model_settled() { model_answers || ! kill -0 "$1"; }
