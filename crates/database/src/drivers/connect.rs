//! Logging in to a server.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, SslOpts};
use postgres::config::SslMode;
use postgres::{Client, Config, NoTls};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::Server;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// After this long a silence, the system asks whether the server is still there. Its own default is hours, or never.
const KEEPALIVE: Duration = Duration::from_secs(60);

impl Server {
    pub fn postgres(&self) -> Result<Client> {
        let mut config = Config::new();
        config.host(&self.host).port(self.port).user(&self.user).dbname(&self.database);
        config.application_name("eventrail").connect_timeout(CONNECT_TIMEOUT).keepalives_idle(KEEPALIVE);
        if let Some(password) = &self.password {
            config.password(password);
        }
        Ok(if self.uses_tls {
            config.ssl_mode(SslMode::Require).connect(MakeRustlsConnect::new(self.tls()?))?
        } else {
            config.ssl_mode(SslMode::Disable).connect(NoTls)?
        })
    }

    fn tls(&self) -> Result<ClientConfig> {
        let certificates = match &self.roots {
            Some(file) => CertificateDer::pem_file_iter(file)
                .and_then(Iterator::collect)
                .with_context(|| format!("cannot read the certificates in {}", file.display()))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but the MySQL client already brings it")]
        let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth())
    }

    pub fn mysql(&self) -> Result<Conn> {
        let options = OptsBuilder::new()
            .ip_or_hostname(Some(&self.host))
            .tcp_port(self.port)
            .user(Some(&self.user))
            .pass(self.password.as_ref())
            .db_name(Some(&self.database))
            .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
            .tcp_keepalive_time_ms(Some(KEEPALIVE.as_millis() as u32))
            // Behind a tunnel, the socket that the server names could be another server's.
            .prefer_socket(false)
            .ssl_opts(self.uses_tls.then(|| SslOpts::default().with_root_cert_path(self.roots.clone())));
        let mut connection = Conn::new(options)?;
        connection.query_drop("SET NAMES utf8mb4")?;
        Ok(connection)
    }
}
