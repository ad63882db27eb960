FROM python:3.11-slim

WORKDIR /src
COPY requirements.txt ./
RUN pip install --no-cache-dir -r requirements.txt
COPY . ./
RUN pip install --no-cache-dir --no-deps . \
    && useradd --uid 10001 bot \
    && install -d -m 700 -o 10001 /data

# Unless DATABASE_URL names another, the store is a SQLite file under XDG_DATA_HOME.
ENV XDG_DATA_HOME=/data HOST=0.0.0.0
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 3000
ENTRYPOINT ["mobilerun-slack"]
CMD ["run"]
