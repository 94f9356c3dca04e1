package hosted

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Token has the cluster sign a token for a service account, which is made, with no rights, if it is missing.
func (c *Cluster) Token(ctx context.Context, account types.NamespacedName, request *authenticationv1.TokenRequest) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	accounts := c.accounts.ServiceAccounts(account.Namespace)
	signed, err := accounts.CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: account.Name}}, metav1.CreateOptions{})
		if err == nil || apierrors.IsAlreadyExists(err) {
			signed, err = accounts.CreateToken(ctx, account.Name, request, metav1.CreateOptions{})
		}
	}
	if err != nil {
		return "", withoutURL(err)
	}
	return signed.Status.Token, nil
}
