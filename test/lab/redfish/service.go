package redfish

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dpfhcpbridge/dpf-hcp-bridge/test/lab/standin"
)

// SystemID is the ID of the BMC's only system. It is not "1", so that a client has to look it up.
const SystemID = "System.Embedded.1"

const (
	rootPath     = "/redfish/v1"
	systemsPath  = rootPath + "/Systems"
	systemPath   = systemsPath + "/" + SystemID
	resetPath    = systemPath + "/Actions/ComputerSystem.Reset"
	sessionsPath = rootPath + "/SessionService/Sessions"
	tokenHeader  = "X-Auth-Token"
	allowable    = "ResetType@Redfish.AllowableValues"
)

type fields = standin.Fields

func link(path string) fields { return fields{"@odata.id": path} }

func (b *BMC) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /redfish", document(fields{"v1": rootPath + "/"}))
	mux.HandleFunc("GET "+rootPath, document(fields{
		"@odata.id": rootPath + "/", "@odata.type": "#ServiceRoot.v1_5_0.ServiceRoot", "Id": "RootService", "Name": "Root Service",
		"RedfishVersion": "1.6.0", "Systems": link(systemsPath), "Links": fields{"Sessions": link(sessionsPath)},
	}))
	mux.HandleFunc("POST "+sessionsPath, b.openSession)
	mux.HandleFunc("DELETE "+sessionsPath+"/{id}", b.guarded(b.closeSession))
	mux.HandleFunc("GET "+systemsPath, b.guarded(document(fields{
		"@odata.id": systemsPath, "@odata.type": "#ComputerSystemCollection.ComputerSystemCollection", "Name": "Systems",
		"Members": []fields{link(systemPath)}, "Members@odata.count": 1,
	})))
	mux.HandleFunc("GET "+systemPath, b.guarded(b.readSystem))
	mux.HandleFunc("POST "+resetPath, b.guarded(b.resetSystem))
	b.serveVendors(mux)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.stats.Requests++
		behavior, restarting := b.behavior, time.Now().Before(b.backAt)
		b.mu.Unlock()
		if behavior.Silent {
			b.hang(r)
		}
		if behavior.Unreachable || behavior.Silent || restarting {
			panic(http.ErrAbortHandler)
		}
		time.Sleep(behavior.Delay)
		if behavior.Slashes && !strings.HasSuffix(r.URL.Path, "/") {
			http.Redirect(w, r, r.URL.Path+"/", http.StatusPermanentRedirect)
			return
		}
		r.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
		mux.ServeHTTP(w, r)
	})
}

// hang returns when the caller gives up, which the server notices only once the body has been read.
func (b *BMC) hang(r *http.Request) {
	count := func(change int) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.stats.Hanging += change
	}
	count(1)
	defer count(-1)
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func document(body fields) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, body) }
}

func reply(w http.ResponseWriter, code int, body fields) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("OData-Version", "4.0")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, code int, message string) {
	reply(w, code, fields{"error": fields{
		"code": "Base.1.8.GeneralError", "message": "A general error has occurred. See ExtendedInfo for more information.",
		"@Message.ExtendedInfo": []fields{{"MessageId": "Base.1.8.GeneralError", "Message": message}},
	}})
}

// Excuse is what the BMC says when Refuse turns a call down.
const Excuse = "The controller is busy with another task."

func (b *BMC) refuses(w http.ResponseWriter, call string) bool {
	code := 0
	if decide := b.acts().Refuse; decide != nil {
		code = decide(call)
	}
	if code != 0 {
		refuse(w, code, Excuse)
	}
	return code != 0
}

// guarded takes basic authentication or a session's token.
func (b *BMC) guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		_, allowed := b.sessions[r.Header.Get(tokenHeader)]
		b.mu.Unlock()
		if user, password, basic := r.BasicAuth(); basic {
			allowed = !b.acts().SessionsOnly && b.logIn(user, password)
		}
		if !allowed {
			refuse(w, http.StatusUnauthorized, "the credentials are missing or wrong")
			return
		}
		next(w, r)
	}
}

func (b *BMC) openSession(w http.ResponseWriter, r *http.Request) {
	var login struct{ UserName, Password string }
	if json.NewDecoder(r.Body).Decode(&login) != nil || !b.logIn(login.UserName, login.Password) {
		refuse(w, http.StatusUnauthorized, "the credentials are missing or wrong")
		return
	}
	id, token := rand.Text(), rand.Text()
	b.mu.Lock()
	b.sessions[token] = id
	b.mu.Unlock()
	w.Header().Set(tokenHeader, token)
	w.Header().Set("Location", sessionsPath+"/"+id)
	reply(w, http.StatusCreated, fields{"@odata.id": sessionsPath + "/" + id, "Id": id, "UserName": User})
}

func (b *BMC) closeSession(w http.ResponseWriter, r *http.Request) {
	if b.refuses(w, LogOut) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for token, id := range b.sessions {
		if id == r.PathValue("id") {
			delete(b.sessions, token)
		}
	}
	w.WriteHeader(http.StatusNoContent)
}

// hooked runs a call's effect between the behavior's hooks.
func (b *BMC) hooked(r *http.Request, call string, effect func()) {
	b.mu.Lock()
	before, after := b.behavior.Before, b.behavior.After
	b.mu.Unlock()
	if before != nil && before(r.Context(), call) {
		panic(http.ErrAbortHandler)
	}
	effect()
	if after != nil && after(r.Context(), call) {
		panic(http.ErrAbortHandler)
	}
}

func (b *BMC) readSystem(w http.ResponseWriter, r *http.Request) {
	if b.refuses(w, Read) {
		return
	}
	behavior := b.acts()
	system := fields{
		"@odata.id": systemPath, "@odata.type": "#ComputerSystem.v1_5_0.ComputerSystem", "Id": SystemID, "Name": "System",
		"UUID": behavior.UUID, "Links": fields{"Chassis": []fields{link(chassisPath)}},
	}
	maps.Copy(system, behavior.Vendor.systemActions())
	if behavior.Recent {
		maps.Copy(system, fields{
			"@odata.type": "#ComputerSystem.v1_21_0.ComputerSystem", "OperatingSystem": link(systemPath + "/OperatingSystem"),
			"Redundancy": []fields{}, "Redundancy@odata.count": 0,
		})
	}
	b.hooked(r, Read, func() { system["PowerState"] = b.Stats().Power })
	reply(w, http.StatusOK, system)
}

func (b *BMC) resetSystem(w http.ResponseWriter, r *http.Request) {
	var action struct{ ResetType string }
	switch err := json.NewDecoder(r.Body).Decode(&action); {
	case err == nil && slices.Contains(resetTypes, action.ResetType):
		b.command(w, r, action.ResetType, func() error { return b.reset(action.ResetType) })
	case err == nil && action.ResetType == FullPowerCycle && b.acts().Vendor == Standard:
		b.command(w, r, FullPowerCycle, b.cycleFully)
	default:
		refuse(w, http.StatusBadRequest, "ResetType is not one of the allowable values")
	}
}

func (b *BMC) command(w http.ResponseWriter, r *http.Request, call string, effect func() error) {
	if b.refuses(w, call) {
		return
	}
	var err error
	b.hooked(r, call, func() { err = effect() })
	if err != nil {
		refuse(w, http.StatusConflict, err.Error())
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
