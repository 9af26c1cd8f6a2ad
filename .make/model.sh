# shellcheck shell=bash
# A real language model on loopback. Source it after lib.sh. A caller may go on without a model,
# which turns `set -e` off in here, so each step checks for itself.

# weights tiny|useful prints the path of a GGUF file.
weights() {
	local folder=${cache:?}/model-$1 bin size='3.4 GB'
	[[ $1 != tiny ]] || size='270 MB'
	if ! compgen -G "$folder/*.gguf" >/dev/null; then
		bin=$(venv model "Installing Hugging Face's client") || return
		# TQDM_POSITION makes that client show its progress in a log too.
		TQDM_POSITION=-1 step "download-$1" "Downloading a model, once: up to $size" "$bin/python" -B .make/weights.py "$1" "$folder" || return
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
		rm -rf "$folder"
		step conda "Installing llama.cpp from conda-forge, once: about 1 GB" \
			"$conda" create --yes --prefix "$folder" --override-channels -c conda-forge "llama.cpp=*=$build" || return
		touch "$folder/installed"
	fi
	echo "$folder/bin/llama-server"
}

# llama_python compiles llama-cpp-python, and prints the bin folder of its environment.
llama_python() {
	(need g++) || return
	SKBUILD_CMAKE_DEFINE="CMAKE_PROJECT_INCLUDE=$PWD/.make/llama.cmake" venv llama "Compiling llama.cpp, once: some minutes"
}

has_ended() { ! kill -0 "$1" 2>/dev/null; }

# while_alive PID COMMAND... runs the command until that process ends, however it does.
while_alive() {
	local owner=$1
	shift
	"$@" &
	trap 'kill $! 2>/dev/null && ! eventually 5 has_ended $! && kill -KILL $!; wait' EXIT
	until has_ended "$owner" || has_ended $!; do sleep 0.5; done
}

# start_model tiny|useful sets model_url and model_name. The server ends with this process.
start_model() {
	local file server port command
	(need python3 curl) && file=$(weights "$1") || return
	model_name=$(basename "$file" .gguf)
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])') || return
	model_url=http://127.0.0.1:$port/v1
	if server=$(llama_server); then
		command=("$server" --alias "$model_name" --ctx-size 8192 --parallel 1 --temp 0.2)
		[[ $1 != tiny ]] || command+=(--threads 1) # on a busy machine, threads wait for each other
	else
		server=$(llama_python) || return
		# By its defaults it keeps every token's logits, which take gigabytes, and a new request cuts the running one short.
		command=("$server/python" -m llama_cpp.server --model_alias "$model_name" --n_ctx 8192 --logits_all false --interrupt_requests false)
	fi

	step "model-$1" "Starting $model_name at $model_url" launch_model "${command[@]}" --model "$file" --host 127.0.0.1 --port "$port"
}

# choose_model keeps the model that the settings name, or else starts a local one and exports its settings.
choose_model() {
	if [[ -n ${BRZ_INFERENCE_URL:-}${VULTR_INFERENCE_API_KEY:-}${VULTR_INFERENCE_API_KEY_FILE:-} ]]; then
		say "Using the model that your settings name"
		return
	fi
	start_model useful || return
	say "This model is small. For a better one, set VULTR_INFERENCE_API_KEY, or BRZ_INFERENCE_URL and BRZ_MODEL"
	export BRZ_INFERENCE_URL=$model_url BRZ_MODEL=$model_name
	export BRZ_MAX_TOKENS=${BRZ_MAX_TOKENS:-1024} BRZ_INFERENCE_TIMEOUT=${BRZ_INFERENCE_TIMEOUT:-10m}
	export BRZ_TEMPERATURE=${BRZ_TEMPERATURE:-0.2} # llama-cpp-python has no setting for it, and would use 0.8
}

# launch_model COMMAND... starts the server, and waits until it answers or has ended.
launch_model() {
	while_alive $$ "$@" </dev/null &
	eventually 300 model_settled $!
	model_answers
}

model_answers() { curl --silent --fail --max-time 10 --noproxy '*' --output /dev/null "$model_url/models"; }

model_settled() { model_answers || ! kill -0 "$1"; }
