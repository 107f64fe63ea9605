package container

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/agent/internal/account"
)

// Neither runtime can tell whether a tag has moved without a store that holds its layers. So the registry is asked.

// isLoopback reports a registry on this host, which needs no TLS, as with Docker.
func isLoopback(registry string) bool {
	host := (&url.URL{Host: registry}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// loginFile returns the file in the account's home that has its login for a registry, or "".
func (p *Plan) loginFile(registry string) string {
	for _, name := range []string{".config/containers/auth.json", ".apptainer/docker-config.json", ".docker/config.json"} {
		if file := filepath.Join(p.Home, name); p.Home != "" && loginIn(file, registry) != "" {
			return file
		}
	}
	return ""
}

// Login returns the account's name and password for a registry, as HTTP's basic scheme has them, or "". It needs the account's rights.
func (p *Plan) Login(registry string) string { return loginIn(p.loginFile(registry), registry) }

func loginIn(path, registry string) string {
	var logins struct {
		Auths map[string]struct{ Auth string }
	}
	file, err := account.Open(path, os.O_RDONLY)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		_ = json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&logins) // The pull then fails for want of a login.
	}
	if registry == "docker.io" {
		return cmp.Or(logins.Auths[registry].Auth, logins.Auths["https://index.docker.io/v1/"].Auth)
	}
	return cmp.Or(logins.Auths[registry].Auth, logins.Auths["https://"+registry].Auth)
}

// AskDigest returns the digest that a tag stands for, or "" if the registry does not say soon.
// It connects as the job's account would, since the job names the registry.
func AskDigest(ctx context.Context, who *account.Account, r events.ImageReference, login string) string {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	address := url.URL{Scheme: "https", Host: r.Registry, Path: "/v2/" + r.Repository + "/manifests/" + r.Version[1:]}
	if r.Registry == "docker.io" {
		address.Host = "registry-1.docker.io"
	} else if isLoopback(r.Registry) {
		address.Scheme = "http"
	}
	header, _ := ask(ctx, who, http.MethodHead, address.String(), "")
	if challenge := header.Get("WWW-Authenticate"); challenge != "" {
		header, _ = ask(ctx, who, http.MethodHead, address.String(), authorization(ctx, who, challenge, r, login))
	}
	digest := header.Get("Docker-Content-Digest")
	return digest[:min(len(digest), 200)]
}

// authorization answers a registry's challenge.
func authorization(ctx context.Context, who *account.Account, challenge string, r events.ImageReference, login string) string {
	if login != "" {
		login = "Basic " + login
	}
	fields := map[string]string{}
	for _, field := range regexp.MustCompile(`(\w+)="([^"]*)"`).FindAllStringSubmatch(challenge, -1) {
		fields[field[1]] = field[2]
	}
	realm, err := url.Parse(fields["realm"])
	if !strings.HasPrefix(strings.ToLower(challenge), "bearer ") {
		return login
	} else if err != nil || realm.Scheme != "https" && (realm.Host != r.Registry || !isLoopback(realm.Host)) {
		return ""
	}
	realm.RawQuery = url.Values{"service": {fields["service"]}, "scope": {"repository:" + r.Repository + ":pull"}}.Encode()
	var grant struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	_, body := ask(ctx, who, http.MethodGet, realm.String(), login)
	_ = json.Unmarshal(body, &grant) // The registry then refuses the empty token.
	return "Bearer " + cmp.Or(grant.Token, grant.AccessToken)
}

// ask returns nothing for a request that fails.
func ask(ctx context.Context, who *account.Account, method, address, authorization string) (http.Header, []byte) {
	request, err := http.NewRequestWithContext(ctx, method, address, http.NoBody)
	if err != nil {
		return nil, nil
	}
	request.Header.Set("Accept", "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "+
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	// A registry may not send the agent to a plain service of the host's own.
	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if next.URL.Scheme != "https" || len(earlier) > 3 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	client.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: who.Dial, DisableKeepAlives: true}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	return response.Header, body
}
