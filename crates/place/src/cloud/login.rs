//! Credentials, from each vendor's usual variables.
//!
//! Given none, the library would ask the machine's metadata service, and so act with rights that the user may not know
//! it has. Unless that is asked for, requests then go unsigned, as a public bucket takes them.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3Key, AwsCredential};
use object_store::azure::{AzureConfigKey as AzureKey, AzureCredential, MicrosoftAzureBuilder};
use object_store::gcp::{GcpCredential, GoogleCloudStorageBuilder, GoogleConfigKey as GoogleKey};
use object_store::http::HttpBuilder;
use object_store::{BackoffConfig, ClientConfigKey, ObjectStore, Result, RetryConfig, StaticCredentialProvider};

use crate::address::{Address, Service};

const MACHINE_ROLE: &str = "EVENTRAIL_MACHINE_ROLE";
/// For one request, which may carry 16 MiB beside several others.
const TIMEOUT: &str = "120s";

fn retries() -> RetryConfig {
    let backoff =
        BackoffConfig { init_backoff: Duration::from_millis(200), max_backoff: Duration::from_secs(8), base: 3.0 };
    RetryConfig { backoff, max_retries: 8, retry_timeout: Duration::from_secs(600) }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(value: Option<String>) -> bool {
    value.is_some_and(|value| ["1", "true", "yes", "on"].contains(&value.to_ascii_lowercase().as_str()))
}

/// An endpoint that is spelt with `http://` is meant.
fn is_plain(endpoint: Option<String>) -> String {
    endpoint.is_some_and(|url| url.starts_with("http://")).to_string()
}

pub fn client(address: &Address) -> Result<Arc<dyn ObjectStore>> {
    let (bucket, may_use_role) = (&address.bucket, is_on(variable(MACHINE_ROLE)));
    Ok(match address.service {
        Service::S3 => Arc::new(s3(may_use_role).with_bucket_name(bucket).with_retry(retries()).build()?),
        Service::Google => Arc::new(google(may_use_role).with_bucket_name(bucket).with_retry(retries()).build()?),
        Service::Azure => Arc::new(azure(may_use_role).with_container_name(bucket).with_retry(retries()).build()?),
        Service::Web => {
            let builder = HttpBuilder::new().with_config(ClientConfigKey::Timeout, TIMEOUT);
            Arc::new(builder.with_url(bucket).with_retry(retries()).build()?)
        }
    })
}

fn s3(may_use_role: bool) -> AmazonS3Builder {
    let builder = AmazonS3Builder::from_env();
    let get = |key| builder.get_config_value(&key);
    let has_login = get(S3Key::AccessKeyId).or(get(S3Key::SecretAccessKey)).is_some()
        || get(S3Key::WebIdentityTokenFile).and(get(S3Key::RoleArn)).is_some();
    let is_plain = is_plain(get(S3Key::S3Endpoint).or(get(S3Key::Endpoint)));
    let builder = builder
        .with_config(S3Key::Client(ClientConfigKey::AllowHttp), is_plain)
        .with_config(S3Key::Client(ClientConfigKey::Timeout), TIMEOUT);
    if has_login || may_use_role {
        return builder;
    }
    let nobody = AwsCredential { key_id: String::new(), secret_key: String::new(), token: None };
    builder.with_skip_signature(true).with_credentials(Arc::new(StaticCredentialProvider::new(nobody)))
}

fn google(may_use_role: bool) -> GoogleCloudStorageBuilder {
    const GCLOUD_LOGIN: &str = "gcloud/application_default_credentials.json";
    let builder = GoogleCloudStorageBuilder::from_env();
    let logins = [
        GoogleKey::ServiceAccount,
        GoogleKey::ServiceAccountKey,
        GoogleKey::ApplicationCredentials,
        GoogleKey::BearerToken,
    ];
    let has_login = logins.iter().any(|key| builder.get_config_value(key).is_some())
        || eventrail_system::settings_folder().is_some_and(|folder| folder.join(GCLOUD_LOGIN).exists());
    let is_plain = is_plain(builder.get_config_value(&GoogleKey::BaseUrl));
    let builder = builder
        .with_config(GoogleKey::Client(ClientConfigKey::AllowHttp), is_plain)
        .with_config(GoogleKey::Client(ClientConfigKey::Timeout), TIMEOUT);
    if has_login || may_use_role {
        return builder;
    }
    let nobody = GcpCredential { bearer: String::new() };
    builder.with_skip_signature(true).with_credentials(Arc::new(StaticCredentialProvider::new(nobody)))
}

fn azure(may_use_role: bool) -> MicrosoftAzureBuilder {
    let mut builder = MicrosoftAzureBuilder::from_env();
    // Azure's own tools use these, and the library does not know them.
    let connection = variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let part = |name| connection.split(';').find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()));
    for (key, value) in [
        (AzureKey::AccountName, variable("AZURE_STORAGE_ACCOUNT").or_else(|| part("AccountName"))),
        (AzureKey::AccessKey, variable("AZURE_STORAGE_KEY").or_else(|| part("AccountKey"))),
        (AzureKey::SasKey, part("SharedAccessSignature")),
        (AzureKey::Endpoint, part("BlobEndpoint")),
    ] {
        if let Some(value) = value.filter(|_| builder.get_config_value(&key).is_none()) {
            builder = builder.with_config(key, value);
        }
    }
    let get = |key| builder.get_config_value(&key);
    let proof = get(AzureKey::ClientSecret).or(get(AzureKey::FederatedTokenFile));
    let has_login = get(AzureKey::AccessKey).or(get(AzureKey::SasKey)).or(get(AzureKey::Token)).is_some()
        || get(AzureKey::ClientId).and(get(AzureKey::AuthorityId)).and(proof).is_some()
        || is_on(get(AzureKey::UseAzureCli))
        || is_on(get(AzureKey::UseEmulator));
    let is_plain = is_plain(get(AzureKey::Endpoint));
    let builder = builder
        .with_config(AzureKey::Client(ClientConfigKey::AllowHttp), is_plain)
        .with_config(AzureKey::Client(ClientConfigKey::Timeout), TIMEOUT);
    if has_login || may_use_role {
        return builder;
    }
    let nobody = AzureCredential::SASToken(Vec::new());
    builder.with_skip_signature(true).with_credentials(Arc::new(StaticCredentialProvider::new(nobody)))
}
