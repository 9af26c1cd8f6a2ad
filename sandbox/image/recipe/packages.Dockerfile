# Follows python.Dockerfile when there are packages. pip and the host's settings for it,
# which may hold passwords, stay in a stage that is no part of the result.
FROM python AS install
RUN apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o Dpkg::Use-Pty=0 python3-pip-whl
COPY pip.sh host/ /build/
COPY shipped.txt /build/
RUN sh /build/pip.sh /build/shipped.txt
COPY requirements.txt /build/
RUN sh /build/pip.sh /build/requirements.txt

# A few files of large packages. _brz_charts/fonts.py says in what order they are tried.
FROM python AS fonts
RUN packages="fonts-wqy-microhei fonts-noto-core fonts-symbola fonts-unifont" \
 && apt-get update -qq \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends -o Dpkg::Use-Pty=0 $packages \
 && mkdir /fonts && cd /usr/share/fonts \
 && cp truetype/wqy/wqy-microhei.ttc truetype/ancient-scripts/Symbola_hint.ttf truetype/noto/NotoSerifTibetan-Regular.ttf \
    opentype/unifont/unifont.otf opentype/unifont/unifont_upper.otf /fonts \
 && for script in Arabic Bengali Devanagari Ethiopic Gujarati Gurmukhi Kannada Khmer Lao Malayalam Myanmar Oriya \
    Sinhala Symbols2 Tamil Telugu Thaana Thai; do cp "truetype/noto/NotoSans$script-Regular.ttf" /fonts || exit; done \
 && for package in $packages; do cp "/usr/share/doc/$package/copyright" "/fonts/$package.copyright" || exit; done

FROM python
COPY --from=install /usr/local /usr/local
COPY --from=fonts /fonts /usr/local/share/fonts
COPY site/ /tmp/site/
# The link sets an option of pyarrow's allocator. Without it, importing pandas starts a thread, and os.fork warns.
RUN site=$(python3 -c 'import site; print(site.getsitepackages()[0])') \
 && mkdir -p "$site" && cp -r /tmp/site/. "$site" && rm -r /tmp/site \
 && ln -s background_thread:false /etc/je_arrow_malloc.conf \
 && python3 -m compileall -q "$site/_brz_charts" \
 && python3 -c 'import _brz_charts.fonts; _brz_charts.fonts.build_cache()'
