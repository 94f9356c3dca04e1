package redfish

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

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

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		b.stats.Requests++
		unreachable, silent := b.behavior.Unreachable, b.behavior.Silent
		b.mu.Unlock()
		if silent {
			b.hang(r)
		}
		if unreachable || silent {
			panic(http.ErrAbortHandler)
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
	reply(w, code, fields{"error": fields{"code": "Base.1.8.GeneralError", "message": message}})
}

// guarded takes basic authentication or a session's token.
func (b *BMC) guarded(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		_, allowed := b.sessions[r.Header.Get(tokenHeader)]
		b.mu.Unlock()
		if user, password, basic := r.BasicAuth(); basic {
			allowed = b.logIn(user, password)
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
	var power string
	b.hooked(r, Read, func() { power = b.Stats().Power })
	reply(w, http.StatusOK, fields{
		"@odata.id": systemPath, "@odata.type": "#ComputerSystem.v1_5_0.ComputerSystem", "Id": SystemID, "Name": "System",
		"PowerState": power, "UUID": b.acts().UUID,
		"Actions": fields{"#ComputerSystem.Reset": fields{"target": resetPath, "ResetType@Redfish.AllowableValues": resetTypes}},
	})
}

func (b *BMC) resetSystem(w http.ResponseWriter, r *http.Request) {
	var action struct{ ResetType string }
	if json.NewDecoder(r.Body).Decode(&action) != nil || !slices.Contains(resetTypes, action.ResetType) {
		refuse(w, http.StatusBadRequest, "ResetType is not one of the allowable values")
		return
	}
	var err error
	b.hooked(r, action.ResetType, func() { err = b.reset(action.ResetType) })
	if err != nil {
		refuse(w, http.StatusConflict, err.Error())
		return
	}
	w.WriteHeader(http.StatusNoContent)
}
