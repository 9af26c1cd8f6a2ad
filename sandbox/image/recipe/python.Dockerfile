# The default image: Debian's CPython, whose packages compile their own bytecode.
ARG BASE
FROM ${BASE} AS python
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o Dpkg::Use-Pty=0 \
    python3 python-is-python3 tzdata tzdata-legacy \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && getent passwd 65534 \
 && install -d -m 1777 /work
# Where hosted interpreters keep a user's files, and so where models look for them.
RUN mkdir -p /mnt /home && ln -s /work /mnt/data && ln -s /work /home/user
ENV PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin LANG=C.UTF-8
WORKDIR /work
CMD ["python3"]
