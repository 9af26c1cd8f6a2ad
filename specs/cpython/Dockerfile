FROM brz-default
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "lib$(readlink /usr/bin/python3)-testsuite" \
 && python3 -m compileall -q /usr/lib/python3.*/test/support \
 && rm -rf /var/lib/apt/lists/*
