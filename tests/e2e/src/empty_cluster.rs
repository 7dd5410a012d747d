//! A stand-in for the API server, for what the real one cannot do: have another clock.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

/// Lists nothing of every kind, and keeps its version to itself. Stops when dropped.
pub struct EmptyCluster {
    url: String,
    task: JoinHandle<()>,
}

impl EmptyCluster {
    /// `date` is the `Date` header of every reply.
    pub async fn dated(date: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await;
        let listener = listener.expect("a loopback port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(answer(stream, date));
            }
        });
        Self { url, task }
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }
}

impl Drop for EmptyCluster {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn answer(stream: TcpStream, date: &str) -> std::io::Result<()> {
    let (mut stream, mut request) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut request).await? > "\r\n".len() {}
    let (status, body) = if request.starts_with("GET /version") {
        ("403 Forbidden", r#"{"status": "Failure", "code": 403}"#)
    } else if request.contains("watch=true") {
        ("200 OK", "")
    } else {
        ("200 OK", r#"{"metadata": {"resourceVersion": "1"}}"#)
    };
    let reply = format!("HTTP/1.0 {status}\r\nDate: {date}\r\n\r\n{body}");
    stream.write_all(reply.as_bytes()).await
}
