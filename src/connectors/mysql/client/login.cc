#include "connectors/mysql/client/login.h"

#include <dlfcn.h>
#include <errmsg.h>
#include <fmt/format.h>
#include <mysql.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

// ma_pvio.h needs the headers above.
#include <ma_pvio.h>

#include <filesystem>
#include <mutex>
#include <utility>

#include "base/os/certificates.h"
#include "base/threads/cancel.h"
#include "base/threads/detach.h"
#include "clients/common/socket_waiter.h"
#include "connectors/mysql/errors.h"

namespace headrace::mysql {
namespace {

constexpr const char* kHashingPlugins =
    "caching_sha2_password,sha256_password,mysql_native_password,client_ed25519,parsec";
constexpr const char* kSettingsKey = "headrace";

// The start of the library's MARIADB_TLS. It installs ma_tls.h, which declares that, without a header that it
// includes.
struct TlsState {
  void* data;
  MARIADB_PVIO* pvio;
  SSL* ssl;
};

// The plugins are beside the library, wherever that now is: in a folder of their own, except in the wheel.
std::string PluginFolder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&mysql_init), &library);
  const std::filesystem::path folder = std::filesystem::path(library.dli_fname).parent_path();
  std::error_code ignored;
  return std::filesystem::is_directory(folder / "plugin", ignored) ? folder / "plugin" : folder;
}

const char* OrNull(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

std::string CertificateFault(SSL* tls, const Settings& settings) {
  if (settings.tls < TlsMode::kVerifyCa) return "";
  X509* certificate = SSL_get0_peer_certificate(tls);
  if (certificate == nullptr) return "the server has no certificate";
  if (const long result = SSL_get_verify_result(tls); result != X509_V_OK) {
    return fmt::format("the server's certificate is not trusted: {}", X509_verify_cert_error_string(result));
  }
  const char* host = settings.host.c_str();
  const bool is_right_host = settings.tls == TlsMode::kVerifyCa ||
                             X509_check_ip_asc(certificate, host, 0) == 1 ||
                             X509_check_host(certificate, host, 0, 0, nullptr) == 1;
  return is_right_host ? "" : fmt::format("the server's certificate is not for {}", host);
}

// Runs before any credential is sent. The library's own check has no mode that only encrypts, and passes over
// the host's name for some addresses.
int CheckCertificate(TlsState* tls, unsigned /*checks*/) {
  MYSQL* session = tls->pvio->mysql;
  const Settings* settings = nullptr;
  mysql_get_optionv(session, MARIADB_OPT_USERDATA, const_cast<char*>(kSettingsKey), &settings);
  const std::string fault = CertificateFault(tls->ssl, *settings);
  session->net.tls_verify_status = fault.empty() ? MARIADB_TLS_VERIFY_OK : MARIADB_TLS_VERIFY_ERROR;
  if (fault.empty()) return 0;
  tls->pvio->set_error(session, CR_SSL_CONNECTION_ERROR, "HY000", "%s", fault.c_str());
  return 1;
}

MYSQL* NewSession() {
  static std::once_flag started;
  std::call_once(started, [] { mysql_library_init(0, nullptr, nullptr); });
  MYSQL* session = mysql_init(nullptr);
  if (session == nullptr) throw std::bad_alloc();
  return session;
}

}  // namespace

std::unique_ptr<Login> Login::Open(const Settings& settings, const std::stop_token& stop) {
  auto opened = Detach([settings] {
    auto login = std::make_unique<Login>(settings);
    login->Configure();
    login->Connect();
    return login;
  });
  while (opened.wait_for(kWaitSlice) != std::future_status::ready) ThrowIfStopped(stop);
  return opened.get();
}

Login::Login(Settings settings) : settings_(std::move(settings)), session_(NewSession()) {}

Login::~Login() { mysql_close(session_); }

int Login::socket() const { return mysql_get_socket(session_); }

SSL* Login::tls() const {
  const auto* tls = static_cast<const TlsState*>(session_->net.pvio->ctls);
  return tls == nullptr ? nullptr : tls->ssl;
}

void Login::Configure() {
  const auto timeout = static_cast<unsigned>(settings_.connect_timeout.count());
  for (const mysql_option option :
       {MYSQL_OPT_CONNECT_TIMEOUT, MYSQL_OPT_READ_TIMEOUT, MYSQL_OPT_WRITE_TIMEOUT}) {
    mysql_optionsv(session_, option, &timeout);
  }
  const unsigned protocol = settings_.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
  mysql_optionsv(session_, MYSQL_OPT_PROTOCOL, &protocol);
  // The library only announces this. It runs no statement, so it never opens a file for the server.
  const unsigned loads_rows = settings_.loads_rows ? 1 : 0;
  mysql_optionsv(session_, MYSQL_OPT_LOCAL_INFILE, &loads_rows);
  mysql_optionsv(session_, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_optionsv(session_, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", settings_.program_name.c_str());
  mysql_optionsv(session_, MYSQL_PLUGIN_DIR, PluginFolder().c_str());
  // Cloud tokens and LDAP need the password as it is.
  const bool is_private = settings_.tls >= TlsMode::kRequired || !settings_.socket.empty();
  mysql_optionsv(session_, MARIADB_OPT_RESTRICTED_AUTH,
                 fmt::format("{}{}", kHashingPlugins, is_private ? ",mysql_clear_password" : "").c_str());
  ConfigureTls();
}

void Login::ConfigureTls() {
  const auto wanted = static_cast<my_bool>(settings_.tls != TlsMode::kDisabled);
  const auto required = static_cast<my_bool>(settings_.tls >= TlsMode::kRequired);
  mysql_optionsv(session_, MYSQL_OPT_SSL_ENFORCE, &wanted);
  mysql_optionsv(session_, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &required);
  if (settings_.tls == TlsMode::kDisabled) return;
  mysql_optionsv(session_, MARIADB_OPT_USERDATA, kSettingsKey, &settings_);
  mysql_optionsv(session_, MARIADB_OPT_TLS_VERIFICATION_CALLBACK, CheckCertificate);
  const bool trusts_system = settings_.ca_file.empty() && settings_.tls >= TlsMode::kVerifyCa;
  const std::string authorities = trusts_system ? BundleThatOpenSslMisses() : settings_.ca_file;
  mysql_optionsv(session_, MYSQL_OPT_SSL_CA, OrNull(authorities));
  mysql_optionsv(session_, MYSQL_OPT_SSL_CERT, OrNull(settings_.certificate_file));
  mysql_optionsv(session_, MYSQL_OPT_SSL_KEY, OrNull(settings_.key_file));
  // Parsing the system's certificates takes longer than a small copy, and these modes do not use them.
  if (settings_.tls < TlsMode::kVerifyCa) mysql_optionsv(session_, MYSQL_OPT_SSL_CAPATH, "/dev/null");
}

void Login::Connect() {
  const std::string password = settings_.CurrentPassword();
  const char* host = settings_.socket.empty() ? settings_.host.c_str() : "localhost";
  if (mysql_real_connect(session_, host, OrNull(settings_.user), password.c_str(), OrNull(settings_.database),
                         settings_.port, OrNull(settings_.socket), CLIENT_MULTI_RESULTS) == nullptr) {
    throw ConnectError(
        static_cast<int>(mysql_errno(session_)), mysql_error(session_),
        settings_.socket.empty() ? fmt::format("{}:{}", host, settings_.port) : settings_.socket);
  }
}

}  // namespace headrace::mysql
